package dev.berth.admission;

import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.Custom.vmi;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.claims.AdmissionView;
import dev.berth.core.claims.UserChecks.Entry;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.ClaimEntry;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.testing.Custom;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class VmiAdmissionTest {
  private static final ClassSpec X = spec(gpuClass("x"));
  private static final AdmissionView OPEN = outlook(true, null);

  @Test
  void eachClaimedGpuBecomesADeviceAndARepeatedCallChangesNothing() {
    List<Entry> entries =
        List.of(
            named(claim("c", "x", 2), X),
            template(spec(gpuClass("y").resource("x.io/y").spec("maxCount", 1)), 1));
    JsonObject vmi = Yaml.json(vmi("vm", "").build());
    JsonObject domain =
        ((Ruling.Allow) VmiAdmission.rule(vmi, entries, OPEN))
            .patch()
            .getJsonObject(0)
            .getJsonObject("value");
    assertThat(domain)
        .isEqualTo(
            Yaml.json(
                "devices: {gpus: [{name: gpuclaim-0-0, deviceName: nvidia.com/gpu}, {name: gpuclaim-0-1, deviceName: nvidia.com/gpu}, {name: gpuclaim-1-0, deviceName: x.io/y}]}"));

    vmi.getJsonObject("spec").put("domain", domain);
    assertThat(VmiAdmission.rule(vmi, entries, OPEN)).isEqualTo(Ruling.unchanged());
  }

  static Stream<Arguments> refusals() {
    Custom deleted = claim("c", "x", 1);
    deleted.build().getMetadata().setDeletionTimestamp("2030-01-01T00:00:00Z");
    Custom made = claim("c", "x", 1);
    made.build().getMetadata().getLabels().put(Names.TEMPLATE_CLAIM, "true");
    Custom ending = gpuClass("x");
    ending.build().getMetadata().setDeletionTimestamp("2030-01-01T00:00:00Z");
    ClaimEntry entry = new ClaimEntry.Named("c");
    Ref other = new Ref(ObjectKind.VMI, "uid", new Key("team", "other"));
    ClassSpec vgpu = spec(gpuClass("v").vgpu());
    return Stream.of(
        Arguments.of(List.of(new Entry(entry, null, null, null)), OPEN, "claim c does not exist"),
        Arguments.of(List.of(named(deleted, X)), OPEN, "claim c is being deleted"),
        Arguments.of(List.of(named(made, X)), OPEN, "another VMI's template"),
        Arguments.of(
            List.of(new Entry(entry, BerthFacts.claim(claim("c", "x", 1).build()), other, X)),
            OPEN,
            "attached to VMI other"),
        Arguments.of(
            List.of(named(claim("c", "x", 1), null)), OPEN, "class x, which does not exist"),
        Arguments.of(
            List.of(new Entry(new ClaimEntry.Template("x", 1), null, null, null)),
            OPEN,
            "class x does not exist"),
        Arguments.of(List.of(template(spec(ending), 1)), OPEN, "class x is being deleted"),
        Arguments.of(List.of(template(vgpu, 1)), outlook(false, null), "do not entitle"),
        Arguments.of(
            List.of(template(vgpu, 1), template(spec(gpuClass("w").vgpu()), 1)),
            OPEN,
            "mixes the vGPU classes v and w"),
        Arguments.of(
            List.of(template(vgpu, 1), named(claim("c", "v", 1), vgpu)),
            OPEN,
            "2 GPUs of class v are more than its maxCount of 1"),
        Arguments.of(
            List.of(template(X, 8), named(claim("c", "x", 1), X)),
            OPEN,
            "more than any node has, which is 8"),
        Arguments.of(List.of(named(claim("c", "x", 2_000_000_000), X)), OPEN, "limit of 1024"),
        Arguments.of(
            List.of(template(X, 1)),
            outlook(true, Set.of("x.io/other")),
            "not in KubeVirt's permittedHostDevices"));
  }

  @ParameterizedTest(name = "{2}")
  @MethodSource("refusals")
  void aVmiThatCouldNeverStartIsRefused(
      List<Entry> entries, AdmissionView outlook, String message) {
    assertThat(
            ((Ruling.Refuse) VmiAdmission.rule(Yaml.json(vmi("vm", "").build()), entries, outlook))
                .message())
        .contains(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      {devices: {gpus: [{name: mine, deviceName: x.io/any}]}}              | devices.gpus
      {devices: {hostDevices: [{name: h, deviceName: nvidia.com/gpu}]}}    | nvidia.com/gpu in spec.domain.devices.hostDevices
      {resources: {limits: {nvidia.com/gpu: 1}}}                           | nvidia.com/gpu in spec.domain.resources
      """)
  void aVmiMayHaveNoGpuOfItsOwn(String domain, String message) {
    JsonObject vmi = Yaml.json("spec: {domain: " + domain + "}");
    assertThat(((Ruling.Refuse) VmiAdmission.rule(vmi, List.of(template(X, 1)), OPEN)).message())
        .contains(message);
  }

  private static Entry named(Custom claim, ClassSpec gpuClass) {
    return new Entry(new ClaimEntry.Named("c"), BerthFacts.claim(claim.build()), null, gpuClass);
  }

  private static Entry template(ClassSpec gpuClass, int count) {
    return new Entry(new ClaimEntry.Template(gpuClass.name(), count), null, null, gpuClass);
  }

  private static ClassSpec spec(Custom gpuClass) {
    return BerthFacts.gpuClass(gpuClass.build()).spec();
  }

  private static AdmissionView outlook(boolean entitled, Set<String> permitted) {
    return new AdmissionView(
        Set.of("nvidia.com/gpu"),
        true,
        entitled,
        permitted,
        Map.of("nvidia.com/gpu", 8L),
        null,
        false);
  }
}
