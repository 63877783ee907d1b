package dev.berth.core.sharing;

import dev.berth.core.model.Digests;
import java.util.Locale;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;

/** How the objects of a shared GPU are named. KAI derives the same names, and finds them by it. */
public final class SharingNames {
  private static final String ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789";
  private static final int RANDOM_LENGTH = 7;
  private static final Pattern INDEX = Pattern.compile("-i?\\d+");

  /** Leaves room for the suffixes in a volume's name, which has at most 63 characters. */
  private static final int BASE_AND_INDEX_LENGTH = 34;

  private SharingNames() {}

  /** A new stem for a pod's map names, from the name of its owner or its own. */
  public static String mapStem(String base, FractionContainer container, RandomGenerator random) {
    int room = BASE_AND_INDEX_LENGTH - Integer.toString(container.index()).length();
    String cut = base.substring(0, Math.min(room, base.length()));
    // An owner's name need not be a valid ConfigMap name.
    String valid =
        cut.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9.-]", "-").replaceAll("^[.-]+|[.-]+$", "");
    StringBuilder stem = new StringBuilder(valid.isEmpty() ? "pod" : valid).append('-');
    for (int i = 0; i < RANDOM_LENGTH; i++) {
      stem.append(ALPHABET.charAt(random.nextInt(ALPHABET.length())));
    }
    return stem.append("-shared-gpu").toString();
  }

  public static String mainMap(String stem, FractionContainer container) {
    return stem + (container.init() ? "-i" : "-") + container.index();
  }

  /** Whether this is the main map of any container of a pod with this stem. */
  public static boolean isMainMap(String stem, String name) {
    return name.startsWith(stem) && INDEX.matcher(name.substring(stem.length())).matches();
  }

  public static String volume(String mainMap) {
    return (mainMap + "-vol")
        .toLowerCase(Locale.ROOT)
        .replaceAll("[^a-z0-9-]+", "-")
        .replaceAll("^-+|-+$", "");
  }

  public static String reservationPod(String node, String group) {
    return "gpu-reservation-" + Digests.sha256(node + "/" + group, 16);
  }
}
