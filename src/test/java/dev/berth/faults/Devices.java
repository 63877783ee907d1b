package dev.berth.faults;

import dev.berth.core.model.device.DeviceDemand;
import dev.berth.testing.Custom;
import dev.berth.testing.Dra;
import dev.berth.testing.OwnSandbox;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.stream.Stream;

/** A node with DRA devices, and a team whose pods ask for more of them than its budget allows. */
final class Devices {
  static final String TEAM = "devices";
  private static final String NODE = "dra";

  private Devices() {}

  static void prepare(OwnSandbox own) {
    own.kubectl("create", "namespace", TEAM);
    own.admin.resource(Dra.draNode(NODE).inRack("a8").tainted(NODE).build()).create();
    Stream.concat(
            Dra.deviceClasses().stream(),
            Stream.of(
                Dra.gpus(NODE, 4),
                Dra.draClass(NODE, Dra.GPU),
                Custom.budget(TEAM).limit("total", 3),
                Dra.template("one", Dra.request("gpu", Dra.GPU)),
                Dra.template("two", Dra.request("gpu", Dra.GPU, "count: 2"))))
        .map(Custom::build)
        .forEach(object -> own.admin.resource(object).inNamespace(TEAM).create());
  }

  /** Whether Berth has told the API server to send it pods with ResourceClaims. */
  static boolean areGated(OwnSandbox own) {
    return own.kubectl("get", "mutatingwebhookconfiguration", "berth", "-o=json")
        .contains("'" + DeviceDemand.CLASS_RESOURCE + "'");
  }

  static Pod asking(String name, boolean two) {
    return Dra.fromTemplate(name, two ? "two" : "one")
        .in(TEAM)
        .spec("tolerations: [{key: dra, operator: Exists}]")
        .build();
  }
}
