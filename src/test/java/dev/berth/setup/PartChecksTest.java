package dev.berth.setup;

import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.ClusterFacts;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PartChecksTest {
  @ParameterizedTest(name = "{0} with {1}={2}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      nvidia.com/mig-1g.10gb | x | x | 142m
      nvidia.com/mig-3g.40gb | x | x | 428m
      nvidia.com/mig-7g.80gb | x | x |
      nvidia.com/mig-1g.10gb.shared | nvidia.com/mig-1g.10gb.replicas | 2 | 71m
      nvidia.com/gpu | nvidia.com/gpu.product | NVIDIA-A100-SXM4-40GB-MIG-2g.10gb | 285m
      nvidia.com/gpu | nvidia.com/gpu.product | NVIDIA-A100-SXM4-40GB |
      nvidia.com/gpu | nvidia.com/gpu.replicas | 4 | 250m
      nvidia.com/gpu.shared | nvidia.com/gpu.replicas | 3 | 333m
      nvidia.com/gpu | cloud.google.com/gke-gpu-partition-size | 1g.5gb | 142m
      amd.com/cpx_nps4 | x | x | 125m
      amd.com/spx_nps1 | x | x |
      example.com/nic | nvidia.com/gpu.replicas | 4 |
      """)
  void partsWithNoClassAreNamedWithTheirSize(
      String resource, String label, String value, String size) {
    List<NodeFact> nodes =
        List.of(ClusterFacts.node(node("n", 0).has(resource, "8").labelled(label, value).build()));
    assertThat(new PartChecks(nodes, List.of(), List.of()).findings())
        .extracting(finding -> finding.fix().replaceFirst(".*unitSize: ", ""))
        .isEqualTo(Stream.ofNullable(size).toList());

    ClassSpec described =
        BerthFacts.gpuClass(gpuClass("c").resource(resource).spec("unitSize", "100m").build())
            .spec();
    assertThat(new PartChecks(nodes, List.of(described), List.of()).findings()).isEmpty();
  }
}
