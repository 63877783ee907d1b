package dev.berth.setup;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Key;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.Documents;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Stream;

/** The manifest in the jar, which says what an installation has. */
final class Shipped {
  static final ApiType POLICY =
      Webhooks.admission("ValidatingAdmissionPolicy", "validatingadmissionpolicies");
  static final ApiType BINDING =
      Webhooks.admission("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings");
  static final String INSTALL =
      "install or upgrade the chart, or run kubectl apply -f k8s/berth.yaml";

  private final List<Document> documents;

  Shipped() {
    try (InputStream in = requireNonNull(Shipped.class.getResourceAsStream("/k8s/berth.yaml"))) {
      documents =
          Documents.parse("k8s/berth.yaml", new String(in.readAllBytes(), StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The objects of a kind, with or without those that sharing.blockVisibleDevices adds. */
  Stream<Key> keys(ApiType type, boolean blockVisibleDevices) {
    boolean more = blockVisibleDevices && (type.equals(POLICY) || type.equals(BINDING));
    return Stream.concat(
        of(type.kind()).stream().map(Document::key),
        more ? Stream.of(new Key("", "berth-visible-devices")) : Stream.empty());
  }

  List<Document> of(String kind) {
    return documents.stream().filter(each -> each.kind().equals(kind)).toList();
  }
}
