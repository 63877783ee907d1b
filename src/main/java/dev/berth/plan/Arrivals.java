package dev.berth.plan;

import dev.berth.kube.manifests.InputException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** The order in which the published benchmark offers a trace's pods. */
public final class Arrivals {
  private static final int MAX_PODS = 2_000_000;

  private Arrivals() {}

  /** The list shuffled, and then drawn from until the next pod would take demand past the limit. */
  public static List<Trace.Pod> inflated(List<Trace.Pod> pods, long limitMilli, Random random) {
    List<Trace.Pod> all = new ArrayList<>(pods);
    Collections.shuffle(all, random);
    long demand = all.stream().mapToLong(Trace.Pod::gpuMilli).sum();
    if (demand == 0) {
      throw new InputException("no pod asks for a GPU, so the list cannot be inflated");
    }
    if (demand > limitMilli) {
      while (demand > limitMilli) {
        demand -= all.remove(all.size() - 1).gpuMilli();
      }
      return all;
    }
    for (Trace.Pod next = draw(pods, random);
        demand + next.gpuMilli() <= limitMilli;
        next = draw(pods, random)) {
      demand += next.gpuMilli();
      all.add(next);
      if (all.size() > MAX_PODS) {
        throw new InputException("that demand takes more than the limit of " + MAX_PODS + " pods");
      }
    }
    return all;
  }

  /** Neighbouring seeds would otherwise start alike. */
  public static Random random(long seed) {
    return new Random(new SplittableRandom(seed).nextLong());
  }

  private static Trace.Pod draw(List<Trace.Pod> pods, Random random) {
    return pods.get(random.nextInt(pods.size()));
  }
}
