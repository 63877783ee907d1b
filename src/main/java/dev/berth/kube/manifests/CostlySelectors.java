package dev.berth.kube.manifests;

import dev.berth.api.Names;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonObject;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds CEL whose cost has no small bound. The API server refuses what is too costly, but has not
 * seen the manifests of a question.
 */
final class CostlySelectors {
  /** All that can make a value larger, or name one so that it can be used twice. */
  private static final Pattern GROWS =
      Pattern.compile(
          "\\+|\\b(replace|join|bind|map|all|exists|exists_one|existsOne|filter|optMap|optFlatMap)\\b");

  private static final Set<String> FIELDS = Set.of("expression", "selector");

  private CostlySelectors() {}

  /** The first such word or sign in a document's selectors. */
  static Optional<String> in(Document document) {
    return Set.of("resource.k8s.io", Names.GROUP).contains(document.group())
        ? in("", document.json()).findFirst()
        : Optional.empty();
  }

  private static Stream<String> in(String field, @Nullable Object value) {
    if (value instanceof String text) {
      // A GPUGang has its claims as JSON text.
      return field.equals("spec")
          ? in("", new JsonObject(text))
          : FIELDS.contains(field)
              ? GROWS.matcher(text).results().map(MatchResult::group)
              : Stream.empty();
    }
    return Stream.concat(
        Trees.items(value).stream().flatMap(item -> in(field, item)),
        Trees.fields(value).entrySet().stream()
            .flatMap(each -> in(String.valueOf(each.getKey()), each.getValue())));
  }
}
