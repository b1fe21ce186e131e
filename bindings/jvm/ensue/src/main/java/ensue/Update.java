package ensue;

import java.util.List;

/**
 * One step of a statement's output.
 *
 * @param time the clock's reading at that step
 * @param inserted Esper's new events
 * @param removed Esper's old events
 * @param changes for a view, the same rows as one change for each key, in order of key; otherwise empty
 * @param channel for a monitor, where it sent the one inserted row; otherwise null
 */
public record Update(long time, List<Row> inserted, List<Row> removed, List<Change> changes, String channel) {}
