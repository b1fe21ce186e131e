package ensue;

import java.util.List;

/**
 * The input events that a row derives from. An event's id is its place in the input, from 1.
 *
 * @param ids in ascending order; of a list that is cut, the latest
 * @param omitted how many more there are, which may be an estimate
 */
public record Causes(List<Long> ids, long omitted) {}
