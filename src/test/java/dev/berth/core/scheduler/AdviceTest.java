package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.model.Key;
import dev.berth.core.report.Explanation;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Use;
import dev.berth.testing.Custom;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What {@code why} advises is done, as a user would read it, and the waiter then starts. */
class AdviceTest extends GangWorld {
  private static final Pattern RAISE =
      Pattern.compile("raise (\\S+) in budget (\\S+) from \\S+ to ([\\d.]+).*");

  private Explanation why(String kind, String name) {
    pass(Duration.ofSeconds(3));
    return world.snapshot().explain(kind, new Key("team", name), true).orElseThrow();
  }

  @Test
  void aNodeThatIsCordonedAndTaintedNeedsBothSteps() {
    given(
        host("a1x", 1),
        host("a1y", 1).cordoned().tainted("repair"),
        pod("running").gpus(1),
        pod("p").gpus(1));
    assertThat(why("pod", "p").remedies())
        .containsExactly(
            "uncordon node a1y", "remove the taint repair from node a1y, or tolerate it");
    given(host("a1z", 1).cordoned());
    assertThat(why("pod", "p").remedies()).containsExactly("uncordon node a1z");
  }

  @Test
  void oneUncordonStartsAGangOrAClaimAndEndsNobodysWork() {
    given(
        host("a1x", 4),
        host("a1y", 4),
        host("b1x", 4),
        host("b1y", 4).cordoned(),
        host("c1x", 4).cordoned(),
        gpuClass("c"));
    given(pod("x").gpus(1).on("a1x"), pod("y").gpus(1).on("a1y"));
    given(gang("g", 2, each -> each.gpus(4).requiring("rack")));
    assertThat(why("gang", "g").remedies()).containsExactly("uncordon node b1y");
    Stream.of("g0", "g1").forEach(world.store::deletePod);
    given(pod("z").gpus(1).on("b1x"), claim("own", "c", 4));
    assertThat(why("claim", "own").remedies()).containsExactly("uncordon node b1y");
  }

  @Test
  void aWaiterUnderOneClassIsShownOnlyItsHoldersAndItsRivals() {
    given(
        host("a1x", 4),
        host("b1x", 1),
        gpuClass("h100").selecting("block", "a"),
        gpuClass("l4").selecting("block", "b"),
        budget("team").limit("class/h100", 1).limit("total", 20));
    given(
        Stream.of("h100", "l4")
            .map(name -> pod("holds-" + name).gpus(1).annotated(Names.CLASS, name))
            .toList());
    given(
        Stream.of("h100", "l4")
            .map(name -> pod("wants-" + name).gpus(1).annotated(Names.CLASS, name))
            .toList(),
        pod("p").gpus(1).annotated(Names.CLASS, "h100"));
    Explanation why = why("pod", "p");
    assertThat(why.holders()).extracting(Use::name).containsExactly("holds-h100");
    assertThat(why.ahead()).extracting(Overview.Wait::name).containsExactly("wants-h100");
    assertThat(why.remedies())
        .containsExactly(
            "raise class/h100 in budget team from 1 to 2, or free 1 under it",
            "get ahead of pod team/wants-h100, which would take that first; or free enough for all");
  }

  @Test
  void theAdviceStartsTheWaiterInSeededClusters() {
    Set<String> steps =
        IntStream.range(0, Integer.getInteger("advice", 150))
            .parallel()
            .mapToObj(seed -> new AdviceTest().play(seed))
            .flatMap(List::stream)
            .collect(Collectors.toSet());
    assertThat(steps).contains("uncordon", "remove", "bring", "end", "raise", "get");
  }

  /** Returns the first word of each step that was taken. */
  private List<String> play(int seed) {
    Random random = new Random(seed * 7919L);
    given(gpuClass("a").selecting("block", "a"), gpuClass("b").selecting("block", "b"));
    Stream.of("a1x", "a1y", "a2x", "b1x", "b1y")
        .forEach(name -> given(host(name, 2 << random.nextInt(2))));
    given(
        IntStream.range(0, 8 + random.nextInt(10))
            .mapToObj(i -> asking(pod("run" + i).in(i % 3 == 0 ? "other" : "team"), random))
            .toList());
    List.copyOf(world.store.pods.keySet()).stream()
        .filter(name -> name.startsWith("run") && world.pin(name) == null && random.nextInt(3) > 0)
        .forEach(world.store::deletePod);
    for (String name : List.of("a1z", "a2y", "b1z")) {
      TestNode node = host(name, 4);
      int faults = 1 + random.nextInt(15);
      node = (faults & 1) == 0 ? node : node.cordoned();
      node = (faults & 2) == 0 ? node : node.tainted("repair");
      if (faults < 8) {
        given((faults & 4) == 0 ? node : node.notReady());
      }
    }
    given(
        budget("org").limit("total", 8 + random.nextInt(20)),
        budget("team").spec("parent", "org").limit("class/a", 2 + random.nextInt(12)));
    String kind = List.of("pod", "claim", "gang").get(seed % 3);
    int gpus = 1 + random.nextInt(4);
    given(
        switch (kind) {
          case "pod" -> asking(pod("w"), random);
          case "claim" -> claim("w", random.nextBoolean() ? "a" : "b", gpus);
          default -> gang("w", 2, each -> each.gpus(gpus).requiring("rack"));
        });
    List<String> remedies = why(kind, "w").remedies();
    if (remedies.stream().anyMatch(step -> step.matches("(add|let it) .*|.* and \\d+ more.*"))) {
      return List.of();
    }
    remedies.forEach(this::take);
    pass(Duration.ofSeconds(3));
    assertThat(
            kind.equals("claim")
                ? stored("w").status().boundTo()
                : world.pin(kind.equals("pod") ? "w" : "w0"))
        .as("seed %d, %s after %s", seed, kind, remedies)
        .isNotNull();
    return remedies.stream().map(step -> step.replaceFirst(" .*", "")).toList();
  }

  private static TestPod asking(TestPod pod, Random random) {
    TestPod sized =
        random.nextInt(4) == 0
            ? pod.fraction("0." + (3 + random.nextInt(6)))
            : pod.gpus(1 + random.nextInt(2));
    return random.nextBoolean()
        ? sized.annotated(Names.CLASS, random.nextBoolean() ? "a" : "b")
        : sized;
  }

  private void take(String step) {
    Matcher raise = RAISE.matcher(step);
    if (raise.matches()) {
      custom.edit(
          CustomStore.BUDGET,
          raise.group(2),
          budget -> Custom.put(budget, raise.group(3), "spec", "limits", raise.group(1)));
    } else if (step.startsWith("end ") || step.startsWith("get ahead of ")) {
      Pattern.compile("pod \\w+/(\\w+)")
          .matcher(step)
          .results()
          .forEach(pod -> world.store.deletePod(pod.group(1)));
    } else {
      Pattern.compile("[ab]\\d[xyz]")
          .matcher(step)
          .results()
          .map(name -> world.store.nodes.get(name.group()))
          .forEach(
              node -> {
                switch (step.replaceFirst(" .*", "")) {
                  case "uncordon" -> node.getSpec().setUnschedulable(false);
                  case "remove" -> node.getSpec().getTaints().clear();
                  case "bring" -> node.getStatus().getConditions().get(0).setStatus("True");
                  default -> throw new AssertionError("cannot follow: " + step);
                }
                world.store.put(node);
              });
    }
  }
}
