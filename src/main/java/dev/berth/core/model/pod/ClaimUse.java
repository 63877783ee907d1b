package dev.berth.core.model.pod;

import dev.berth.core.model.Digests;
import dev.berth.core.model.Key;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The claims that a VM, a VMI or a pod names.
 *
 * @param invalid what is wrong with the annotation
 */
public record ClaimUse(List<ClaimEntry> entries, @Nullable String invalid) {
  public static final ClaimUse NONE = new ClaimUse(List.of(), null);

  private static final int MAX_NAME = 253;
  private static final int HASH_DIGITS = 10;

  public boolean isEmpty() {
    return equals(NONE);
  }

  /** The claims that are named and not made from a template. */
  public List<Key> named(String namespace) {
    return entries.stream()
        .filter(ClaimEntry.Named.class::isInstance)
        .map(entry -> new Key(namespace, ((ClaimEntry.Named) entry).claim()))
        .toList();
  }

  /** The claim of each entry, for this user. */
  public List<Key> keys(Key user) {
    return IntStream.range(0, entries.size())
        .mapToObj(
            i ->
                entries.get(i) instanceof ClaimEntry.Named named
                    ? named.claim()
                    : templateName(user.name(), i))
        .map(name -> new Key(user.namespace(), name))
        .toList();
  }

  static String templateName(String vmi, int entry) {
    String suffix = "-gpu-" + entry;
    if (vmi.length() + suffix.length() <= MAX_NAME) {
      return vmi + suffix;
    }
    // A name may not have a dash right after a dot.
    String cut =
        vmi.substring(0, MAX_NAME - suffix.length() - HASH_DIGITS - 1).replaceFirst("\\.$", "");
    return cut + "-" + Digests.sha256(vmi, HASH_DIGITS) + suffix;
  }
}
