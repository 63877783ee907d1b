package dev.berth.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.config.BinderSettings;
import dev.berth.config.ConfigException;
import dev.berth.config.Settings;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class KaiBinderCommandTest {
  private static Settings settings(String... flags) {
    return CommandLine.populateCommand(new KaiBinderCommand(), flags).settings();
  }

  @Test
  void theDefaultsAreKais() {
    Settings settings = settings();
    assertThat(settings.binder().plugins())
        .extracting(BinderSettings.Plugin::name)
        .containsExactly("volumebinding", "dynamicresources", "gpusharing");
    assertThat(List.of(settings.api().maxInFlight(), settings.api().qps(), settings.api().burst()))
        .containsExactly(10, 50, 300);
    assertThat(settings.reservation().timeout()).hasSeconds(40);
    assertThat(settings.reservation().command()).isNotEmpty();
  }

  @Test
  void theArgumentsOfKaisOperatorAreUnderstood() {
    Settings settings =
        settings(
            "--scheduler-name",
            "other",
            "--cdi-enabled=true",
            "--fake-gpu-nodes",
            "--hami-core-enabled",
            "--gpu-sharing-enabled=false",
            "--volume-binding-timeout-seconds=7",
            "--resource-reservation-pod-resources",
            "{\"limits\":{\"cpu\":\"1\"}}",
            "--runtime-class-name=",
            "--zap-devel");
    assertThat(settings.rules().foreignSharers()).containsExactly("other");
    assertThat(settings.sharing().cdi() && settings.reservation().fakeGpuNodes()).isTrue();
    assertThat(settings.binder().plugins().get(0).timeout()).hasSeconds(7);
    assertThat(settings.binder().plugins()).hasSize(4);
    assertThat(settings.reservation().limits()).containsOnlyKeys("cpu", "nvidia.com/gpu");
  }

  @Test
  void pluginsRunByPriorityAndThenByName() {
    assertThat(
            settings(
                    "--plugins",
                    "{\"gpusharing\":{\"priority\":300},\"dynamicresources\":{\"enabled\":false}}")
                .binder()
                .plugins())
        .extracting(BinderSettings.Plugin::name)
        .containsExactly("gpusharing", "volumebinding");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      and not gpushare      | {gpushare: {}}
      hamicore runs after   | {hamicore: {enabled: true, priority: 101}}
      hamicore runs after   | {hamicore: {enabled: true}, gpusharing: {enabled: false}}
      has only enabled      | {hamicore: {enable: true}}
      has only enabled      | {hamicore: 1}
      is seconds            | {volumebinding: {arguments: {bindTimeoutSeconds: soon}}}
      """)
  void badPluginsStopTheStart(String cause, String plugins) {
    assertThatThrownBy(() -> settings("--plugins", plugins))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining(cause);
  }
}
