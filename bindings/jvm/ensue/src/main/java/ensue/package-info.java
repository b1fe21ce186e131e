/**
 * Ensue watches streams of events and reports the situations that rules describe. Start at {@link ensue.Engine}.
 *
 * <p>Any field of an event or a row may be null. No argument may be, unless its method says so.
 */
package ensue;
