package dev.berth.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Marks a test that takes too long for every build. */
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(
    named = "long",
    matches = ".*",
    disabledReason = "runs with -Plong or -Dlong")
public @interface LongRun {}
