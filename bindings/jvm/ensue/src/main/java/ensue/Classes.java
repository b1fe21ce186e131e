package ensue;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Calendar;
import java.util.Collection;
import java.util.Date;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;

/** Which type of the rules a Java class stands for, and the way from the engine's values to the class that is asked for. */
final class Classes {
    private static final Map<Class<?>, String> TYPES = Map.ofEntries(
            Map.entry(Boolean.class, "boolean"),
            Map.entry(Byte.class, "byte"),
            Map.entry(Short.class, "short"),
            Map.entry(Integer.class, "int"),
            Map.entry(Long.class, "long"),
            Map.entry(Float.class, "float"),
            Map.entry(Double.class, "double"),
            Map.entry(BigInteger.class, "BigInteger"),
            Map.entry(BigDecimal.class, "BigDecimal"),
            Map.entry(Character.class, "char"),
            Map.entry(String.class, "string"),
            Map.entry(CharSequence.class, "string"),
            Map.entry(UUID.class, "string"),
            Map.entry(Date.class, "Date"),
            Map.entry(Calendar.class, "Calendar"),
            Map.entry(Instant.class, "ZonedDateTime"),
            Map.entry(OffsetDateTime.class, "ZonedDateTime"),
            Map.entry(ZonedDateTime.class, "ZonedDateTime"),
            Map.entry(LocalDateTime.class, "LocalDateTime"),
            Map.entry(LocalDate.class, "LocalDate"),
            Map.entry(LocalTime.class, "LocalTime"),
            Map.entry(Number.class, "Object"),
            Map.entry(Row.class, "Object"),
            Map.entry(Object.class, "Object"));

    /** Those to a whole number throw if it would differ. */
    private static final Map<Class<?>, Function<Number, Object>> NUMBERS = Map.of(
            Byte.class, number -> decimal(number).byteValueExact(),
            Short.class, number -> decimal(number).shortValueExact(),
            Integer.class, number -> decimal(number).intValueExact(),
            Long.class,
                    number -> number instanceof Integer small
                            ? small.longValue()
                            : decimal(number).longValueExact(),
            Float.class, Number::floatValue,
            Double.class, Number::doubleValue,
            BigInteger.class, number -> decimal(number).toBigIntegerExact(),
            BigDecimal.class, Classes::decimal);

    private static final ClassValue<Class<?>> BOXED = new ClassValue<>() {
        @Override
        protected Class<?> computeValue(Class<?> type) {
            return MethodType.methodType(type).wrap().returnType();
        }
    };

    private static final ClassValue<Maker> MAKERS = new ClassValue<>() {
        @Override
        protected Maker computeValue(Class<?> type) {
            return Maker.of(type);
        }
    };

    private Classes() {}

    static Class<?> boxed(Class<?> type) {
        return type.isPrimitive() ? BOXED.get(type) : type;
    }

    /** As a schema declares it. {@code nested} names the type for a record or a bean. */
    static String typeName(Type type, Function<Class<?>, String> nested) {
        Class<?> raw = boxed(raw(type));
        if (TYPES.containsKey(raw)) {
            return TYPES.get(raw);
        } else if (raw.isEnum()) {
            return "string";
        } else if (raw == Optional.class) {
            return typeName(element(type), nested);
        } else if (raw.isArray() || Collection.class.isAssignableFrom(raw)) {
            return typeName(element(type), nested) + "[]";
        } else if (Map.class.isAssignableFrom(raw)) {
            return "Map";
        }
        Accessors.of(raw);
        return nested.apply(raw);
    }

    private static Class<?> raw(Type type) {
        if (type instanceof ParameterizedType generic) {
            return raw(generic.getRawType());
        }
        return type instanceof Class<?> plain ? plain : Object.class;
    }

    private static Type element(Type type) {
        if (type instanceof ParameterizedType generic) {
            return generic.getActualTypeArguments()[0];
        }
        return raw(type).isArray() ? raw(type).getComponentType() : Object.class;
    }

    /** A primitive class stands for its box, and so takes null. */
    @SuppressWarnings("unchecked")
    static <T> T convert(Object value, Class<T> wanted) {
        Class<?> boxed = boxed(wanted);
        return (T) (boxed.isInstance(value) ? value : convertTo(value, boxed));
    }

    private static Object convertTo(Object value, Type type) {
        Class<?> wanted = boxed(raw(type));
        if (wanted == Optional.class) {
            return Optional.ofNullable(convertTo(value, element(type)));
        } else if (value == null && !raw(type).isPrimitive()) {
            return null;
        } else if (value instanceof List<?> items && wanted != Object.class) {
            return convertItems(items, type, wanted);
        } else if (wanted.isInstance(value)) {
            return value;
        } else if (wanted.isRecord() && (value instanceof Row || value instanceof Map)) {
            return MAKERS.get(wanted).make(value);
        } else if (value instanceof Row row && wanted == Map.class) {
            return row.toMap();
        }
        try {
            return convertPlain(value, wanted).orElseThrow(() -> misfit(value, type));
        } catch (ArithmeticException | IllegalArgumentException inexact) {
            throw misfit(value, type);
        }
    }

    private static Optional<?> convertPlain(Object value, Class<?> wanted) {
        if (value instanceof Number number) {
            return Optional.ofNullable(NUMBERS.get(wanted)).map(conversion -> conversion.apply(number));
        } else if (value instanceof String name && wanted.isEnum()) {
            return Arrays.stream(wanted.getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equals(name))
                    .findAny();
        } else if (value instanceof String text && wanted == UUID.class) {
            return Optional.of(UUID.fromString(text));
        } else if (value instanceof Character character && wanted == String.class) {
            return Optional.of(character.toString());
        } else if (value instanceof ZonedDateTime date && wanted == OffsetDateTime.class) {
            return Optional.of(date.toOffsetDateTime());
        } else if (value instanceof ZonedDateTime date && wanted == Instant.class) {
            return Optional.of(date.toInstant());
        } else if (value instanceof Date date && wanted == Instant.class) {
            return Optional.of(date.toInstant());
        }
        return Optional.empty();
    }

    private static Object convertItems(List<?> items, Type type, Class<?> wanted) {
        List<Object> converted =
                items.stream().map(item -> convertTo(item, element(type))).toList();
        if (wanted.isAssignableFrom(List.class)) {
            return converted;
        } else if (wanted == Set.class) {
            return new LinkedHashSet<>(converted);
        } else if (!wanted.isArray()) {
            throw misfit(items, type);
        }
        Object array = Array.newInstance(wanted.getComponentType(), converted.size());
        for (int i = 0; i < converted.size(); i++) {
            Array.set(array, i, converted.get(i));
        }
        return array;
    }

    private static BigDecimal decimal(Number number) {
        return new BigDecimal(number.toString());
    }

    private static ClassCastException misfit(Object value, Type type) {
        return new ClassCastException(value + " does not fit " + type.getTypeName());
    }

    /** Makes a record from the columns that have its components' names. */
    private record Maker(Constructor<?> constructor, List<String> names, List<Type> types) {
        static Maker of(Class<?> type) {
            List<RecordComponent> components = List.of(type.getRecordComponents());
            try {
                Constructor<?> constructor = type.getDeclaredConstructor(
                        components.stream().map(RecordComponent::getType).toArray(Class<?>[]::new));
                constructor.trySetAccessible();
                return new Maker(
                        constructor,
                        components.stream().map(RecordComponent::getName).toList(),
                        components.stream().map(RecordComponent::getGenericType).toList());
            } catch (NoSuchMethodException impossible) {
                throw new AssertionError(impossible);
            }
        }

        Object make(Object fields) {
            Object[] arguments = new Object[names.size()];
            for (int i = 0; i < arguments.length; i++) {
                String name = names.get(i);
                try {
                    Object value = fields instanceof Row row ? row.get(name) : ((Map<?, ?>) fields).get(name);
                    arguments[i] = convertTo(value, types.get(i));
                } catch (ClassCastException misfit) {
                    throw new ClassCastException("column `" + name + "`: " + misfit.getMessage());
                }
            }
            try {
                return constructor.newInstance(arguments);
            } catch (InvocationTargetException thrown) {
                throw Accessors.unchecked(thrown.getCause());
            } catch (ReflectiveOperationException closed) {
                throw new IllegalArgumentException(
                        "cannot call " + constructor + ": open its package to Ensue", closed);
            }
        }
    }
}
