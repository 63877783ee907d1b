package dev.berth.web;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Base64;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AccessTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      {"exp": 100}     | 100
      {"exp": "soon"}  |
      not json         |
      """)
  void aTokensOwnExpiryIsReadIfItHasOne(String payload, Long seconds) {
    String token =
        "x."
            + Base64.getUrlEncoder()
                .withoutPadding()
                .encodeToString(payload.getBytes(StandardCharsets.UTF_8))
            + ".y";
    assertThat(Access.expiry(token).map(Instant::getEpochSecond))
        .isEqualTo(Optional.ofNullable(seconds));
  }
}
