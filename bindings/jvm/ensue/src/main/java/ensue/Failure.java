package ensue;

/**
 * A rule that could not do its work for one or more events. The other rules went on.
 *
 * @param time when it first failed in the call
 * @param cause why it did then
 * @param count how often it failed in the call
 * @param isStopped whether it will do nothing more
 */
public record Failure(String module, String statement, long time, String cause, long count, boolean isStopped) {}
