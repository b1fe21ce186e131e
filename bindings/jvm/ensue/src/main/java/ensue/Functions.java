package ensue;

import java.util.List;
import java.util.function.Function;

/** Gives Java's functions numbers, by which the engine asks for them. */
final class Functions {
    private Functions() {}

    static void register(
            Link link, String name, List<Class<?>> parameters, Class<?> result, Function<Object[], ?> body) {
        link.tell("function", out -> {
            signature(out, name, parameters, result).count(link.inbox.add(arguments -> {
                for (int i = 0; i < arguments.length; i++) {
                    arguments[i] = Classes.convert(arguments[i], parameters.get(i));
                }
                return body.apply(arguments);
            }));
        });
    }

    static <S, A, R> void register(
            Link link, String name, Class<S> state, Class<A> parameter, Class<R> result, Aggregate<S, A, R> body) {
        Function<Object[], S> stateOf = given -> Classes.convert(given[0], state);
        Function<Object[], A> valueOf = given -> Classes.convert(given[1], parameter);
        link.tell("aggregate", out -> {
            signature(out, name, List.of(parameter), result)
                    .text(typeName(state))
                    .value(body.start());
            out.count(link.inbox.add(given -> body.enter(stateOf.apply(given), valueOf.apply(given))));
            out.count(link.inbox.add(given -> body.leave(stateOf.apply(given), valueOf.apply(given))));
            out.count(link.inbox.add(given -> Classes.convert(body.value(stateOf.apply(given)), result)));
        });
    }

    private static Encoder signature(Encoder out, String name, List<Class<?>> parameters, Class<?> result) {
        out.text(name).count(parameters.size());
        parameters.forEach(parameter -> out.text(typeName(parameter)));
        return out.text(typeName(result));
    }

    /** A record stands for any event or map that has its components. */
    private static String typeName(Class<?> type) {
        return Classes.typeName(type, nested -> "Object");
    }
}
