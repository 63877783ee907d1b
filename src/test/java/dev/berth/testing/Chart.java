package dev.berth.testing;

import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.Documents;
import java.util.List;
import java.util.stream.Stream;

/** The chart, as Helm renders it. */
public final class Chart {
  private Chart() {}

  public static String render(String... flags) {
    return Tools.run(
        Tools.find("helm"),
        "",
        Stream.concat(
                Stream.of("template", "berth", "k8s", "--namespace=default"), Stream.of(flags))
            .toList());
  }

  public static List<Document> objects(String... flags) {
    return Documents.parse("the chart", render(flags));
  }
}
