package dev.berth.registration;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class KeyringTest {
  private static final Duration PERIOD = Duration.ofDays(30);
  private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");

  private final Keyring first = Keyring.EMPTY.rotated(START, PERIOD);

  @Test
  void eachSideOfARotationTrustsWhatTheOtherServes() {
    Keyring second = first.rotated(first.due(PERIOD), PERIOD);
    assertThat(second.current()).isNotEqualTo(first.current());
    assertThat(first.bundle()).contains(second.current().certificate());
    assertThat(second.bundle()).contains(first.current().certificate());
    assertThat(second.rotated(second.due(PERIOD), PERIOD).bundle())
        .doesNotContain(first.current().certificate());
  }

  @Test
  void aCertificateThatRanOutWhileBerthWasDownIsNotServed() {
    Keyring late = first.rotated(START.plus(Duration.ofDays(500)), PERIOD);
    assertThat(late.current()).isNotIn(first.current(), first.next());
    assertThat(late.bundle()).contains(late.current().certificate());
  }

  @Test
  void aSecretIsReadAsItWasWrittenAndOneThatLacksAKeyIsDueAtOnce() {
    JsonObject data = first.data();
    assertThat(Keyring.read(JsonObject.of("data", data))).isEqualTo(first);
    assertThat(first.due(PERIOD)).isEqualTo(START.plus(PERIOD));
    data.remove("tls.key");
    assertThat(Keyring.read(JsonObject.of("data", data)).due(PERIOD)).isBefore(START);
  }
}
