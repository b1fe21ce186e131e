package ensue;

/** What has happened to one key of a view: an insert, an update, or a delete with the row as it was. */
public record Change(Op op, Row row) {}
