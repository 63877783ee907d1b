package dev.berth.core.topology;

import static dev.berth.core.topology.TopologyGoal.Mode.PREFERRED;
import static dev.berth.core.topology.TopologyGoal.Mode.REQUIRED;
import static dev.berth.core.topology.TopologyGoal.Mode.UNCONSTRAINED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.topology.Topology.Choice;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Hosts are written as block, rack and host letter, then room: "1xa:4". A leader's room follows a
 * slash.
 */
class TopologyTest {
  private static final Topology TOPOLOGY =
      new Topology(List.of("berth.dev/block", "berth.dev/rack", "kubernetes.io/hostname"));

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      whole hosts, then the tightest for the rest | REQUIRED      | 1 | 7 | 1xa:5 1xb:4 1xc:3 1xd:2       | a:5 d:2
      the tightest rack                           | REQUIRED      | 1 | 3 | 1xa:8 1yb:2 1yc:2 2zd:2       | b:2 c:1
      racks of one name in two blocks are two     | REQUIRED      | 1 | 4 | 1xa:2 2xb:3                   | needs 4 pods in one rack; the best, x, has room for 3
      one host                                    | REQUIRED      | 2 | 2 | 1xa:1 1xb:3 1xc:3             | b:2
      preferred widens to the block               | PREFERRED     | 1 | 4 | 1xa:2 1yb:2 2zc:3             | a:2 b:2
      and then to as few blocks as will do        | PREFERRED     | 1 | 6 | 1xa:1 2yb:4 3zc:3 4wd:2       | b:4 d:2
      the children of chosen blocks are pooled    | PREFERRED     | 0 | 6 | 1xa:3 1yb:1 1zc:1 2wd:3       | a:3 d:3
      hosts come in the order of their paths      | PREFERRED     | 0 | 3 | 2xa:1 1yb:1 1xc:1             | c:1 b:1 a:1
      too large for the cluster                   | PREFERRED     | 1 | 9 | 1xa:2 2yb:3                   | needs 9 pods in all; the cluster has room for 5
      unconstrained takes one host if it can      | UNCONSTRAINED | 0 | 3 | 1xa:1 1xb:8 2yc:4             | c:3
      and else the smallest gaps                  | UNCONSTRAINED | 0 | 5 | 1xa:4 1xb:1 2yc:2 2yd:0 2ye:3 | b:1 c:2 e:2
      """)
  void aSetIsKeptAsCloseAsItAsks(
      String rule, TopologyGoal.Mode mode, int level, int count, String hosts, String expected) {
    assertThat(choose(hosts, new TopologyGoal(mode, level, count, null, false)))
        .as(rule)
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      REQUIRED      | 1 | 1xa:3 1xb:1 1yc:3 1yd:2 2ze:7 | a:3 b:1 c:3 d:1
      REQUIRED      | 2 | 1xa:7 1xb:3 1yc:4             | a:4 c:4
      REQUIRED      | 1 | 1xa:3 1yb:3 1zc:5             | needs 8 pods, in slices of 4 per rack, in one block; the best, 1, has room for 4
      UNCONSTRAINED | 2 | 1xa:8 1yb:5 2zc:16            | a:4 b:4
      """)
  void aSliceStaysInOneDomainOfItsLevel(
      TopologyGoal.Mode mode, int sliceLevel, String hosts, String expected) {
    assertThat(
            choose(
                hosts, new TopologyGoal(mode, 0, 8, new TopologyGoal.Slices(sliceLevel, 4), false)))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      1xa:4 1yb:4/3 1yc:1       | b:3 c:1 leader b
      1xa:8/7 1xb:5/4           | b:4 leader b
      1xa:4/2 1xb:0/0           | a:4 leader b
      1xa:4/3 1yb:9             | needs 4 pods and a leader in one rack; the best, x, has room for 3
      1xa:9                     | needs 4 pods and a leader in one rack; no host has room for the leader
      """)
  void aLeaderSharesItsWorkersDomain(String hosts, String expected) {
    assertThat(choose(hosts, new TopologyGoal(REQUIRED, 1, 4, null, true))).isEqualTo(expected);
  }

  @Test
  void whatNoTopologyCouldSatisfyIsNamed() {
    assertThat(new TopologyGoal(REQUIRED, 1, 0, null, false).problem())
        .get()
        .asString()
        .contains("below 1");
    assertThat(new TopologyGoal(REQUIRED, 1, 6, new TopologyGoal.Slices(2, 4), false).problem())
        .get()
        .asString()
        .contains("does not divide");
    assertThat(new TopologyGoal(REQUIRED, 1, 6, new TopologyGoal.Slices(2, 0), false).problem())
        .get()
        .asString()
        .contains("does not divide");
    assertThat(new TopologyGoal(PREFERRED, 1, 4, new TopologyGoal.Slices(0, 2), false).problem())
        .get()
        .asString()
        .contains("wider");
    assertThat(new TopologyGoal(UNCONSTRAINED, 0, 4, null, true).problem())
        .get()
        .asString()
        .contains("leader");
    assertThat(TOPOLOGY.choose(List.of(), new TopologyGoal(REQUIRED, 1, 1, null, false)))
        .isEqualTo(new Choice.NoRoom("needs 1 pod in one rack; no host is usable"));
  }

  @Test
  void aSetWaitsOnlyIfTryingEveryPlacementFindsNone() {
    Random random = new Random(1);
    Map<Boolean, Integer> outcomes = new HashMap<>();
    for (int round = 0; round < 5000; round++) {
      List<Host> hosts = randomHosts(random);
      TopologyGoal goal = randomWant(random);
      Choice choice = TOPOLOGY.choose(hosts, goal);
      assertThat(choice instanceof Choice.Chosen)
          .as("%s on %s", goal, hosts)
          .isEqualTo(anyPlacement(hosts, goal, new int[hosts.size()], 0));
      if (choice instanceof Choice.Chosen chosen) {
        int[] counts = new int[hosts.size()];
        List<String> names = hosts.stream().map(Host::name).toList();
        chosen
            .hosts()
            .domains()
            .forEach(domain -> counts[names.indexOf(domain.values().get(0))] += domain.count());
        assertThat(
                valid(
                    hosts,
                    goal,
                    counts,
                    chosen.leaderHost() == null ? -1 : names.indexOf(chosen.leaderHost())))
            .as("%s for %s on %s", chosen, goal, hosts)
            .isTrue();
      }
      outcomes.merge(choice instanceof Choice.Chosen, 1, Integer::sum);
    }
    assertThat(outcomes.values()).hasSize(2).allMatch(count -> count > 1000);
  }

  private static boolean anyPlacement(List<Host> hosts, TopologyGoal goal, int[] counts, int next) {
    if (next == hosts.size()) {
      return IntStream.range(-1, hosts.size())
          .anyMatch(leader -> valid(hosts, goal, counts, leader));
    }
    for (counts[next] = 0; counts[next] <= hosts.get(next).room(); counts[next]++) {
      if (anyPlacement(hosts, goal, counts, next + 1)) {
        return true;
      }
    }
    return false;
  }

  private static boolean valid(List<Host> hosts, TopologyGoal goal, int[] counts, int leader) {
    if (Arrays.stream(counts).sum() != goal.count() || goal.withLeader() != (leader >= 0)) {
      return false;
    }
    Set<List<String>> domains = new HashSet<>();
    Map<List<String>, Integer> perSliceDomain = new HashMap<>();
    for (int i = 0; i < counts.length; i++) {
      Host host = hosts.get(i);
      if (counts[i] > (i == leader ? host.roomBesideLeader().orElse(-1) : host.room())) {
        return false;
      }
      if (counts[i] > 0 || i == leader) {
        domains.add(host.path().subList(0, goal.level() + 1));
      }
      if (goal.slices() != null) {
        perSliceDomain.merge(
            host.path().subList(0, goal.slices().level() + 1), counts[i], Integer::sum);
      }
    }
    return (goal.mode() != REQUIRED || domains.size() == 1)
        && perSliceDomain.values().stream().allMatch(pods -> pods % goal.slices().size() == 0);
  }

  private static List<Host> randomHosts(Random random) {
    List<Host> hosts = new ArrayList<>();
    for (int i = random.nextInt(6); i >= 0; i--) {
      int room = random.nextInt(5);
      OptionalInt beside =
          random.nextInt(3) == 0 ? OptionalInt.empty() : OptionalInt.of(random.nextInt(room + 1));
      hosts.add(
          new Host(
              List.of("b" + random.nextInt(2), "r" + random.nextInt(2), "h" + i), room, beside));
    }
    return hosts;
  }

  private static TopologyGoal randomWant(Random random) {
    while (true) {
      TopologyGoal.Slices slices =
          random.nextBoolean()
              ? null
              : new TopologyGoal.Slices(random.nextInt(3), 1 + random.nextInt(3));
      TopologyGoal goal =
          new TopologyGoal(
              List.of(REQUIRED, PREFERRED, UNCONSTRAINED).get(random.nextInt(3)),
              random.nextInt(3),
              1 + random.nextInt(8),
              slices,
              random.nextInt(3) == 0);
      if (goal.problem().isEmpty()) {
        return goal;
      }
    }
  }

  private static String choose(String written, TopologyGoal goal) {
    List<Host> hosts = new ArrayList<>();
    for (String host : written.split(" ", -1)) {
      String[] rooms = host.substring(4).split("/", 2);
      OptionalInt beside =
          rooms.length == 2 ? OptionalInt.of(Integer.parseInt(rooms[1])) : OptionalInt.empty();
      hosts.add(
          new Host(
              List.of(host.substring(0, 1), host.substring(1, 2), host.substring(2, 3)),
              Integer.parseInt(rooms[0]),
              beside));
    }
    Choice choice = TOPOLOGY.choose(hosts, goal);
    if (choice instanceof Choice.Chosen chosen) {
      return chosen.hosts().domains().stream()
              .map(domain -> domain.values().get(0) + ":" + domain.count())
              .collect(Collectors.joining(" "))
          + (chosen.leaderHost() == null ? "" : " leader " + chosen.leaderHost());
    }
    return ((Choice.NoRoom) choice).message();
  }
}
