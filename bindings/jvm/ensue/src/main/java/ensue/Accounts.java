package ensue;

/** What has become of the input. The number received is always the sum of the others. */
public record Accounts(long received, long processed, long waiting, long late, long rejected) {}
