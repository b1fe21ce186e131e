package ensue;

/**
 * An aggregate function. Its methods must be pure. The engine keeps the state, so that snapshots hold it: it must be
 * something that an event could hold, such as a number, a list or a record of those.
 *
 * @param <S> the state
 * @param <A> what is aggregated, which may be null
 * @param <R> the result
 */
public interface Aggregate<S, A, R> {
    /** The state of an aggregate of nothing. */
    S start();

    /** The state after a value has entered the window. */
    S enter(S state, A value);

    /** The state after a value has left it. */
    S leave(S state, A value);

    R value(S state);
}
