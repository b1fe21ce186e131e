package ensue;

import java.util.List;

/** What a replacement did, or in a dry run would do. */
public record Replaced(List<PartChange> parts, List<Diagnostic> warnings) {}
