package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

/** A condition in the status of one of Berth's objects. */
@JsonIgnoreProperties(ignoreUnknown = true)
public record StatusCondition(
    @Required @JsonPropertyDescription("What the condition is about.") String type,
    @Required @JsonPropertyDescription("True or False.") String status,
    @JsonPropertyDescription("The cause, as one word for programs.") @Nullable String reason,
    @JsonPropertyDescription("The cause, for people.") @Nullable String message,
    @JsonPropertyDescription("When it last changed, in RFC 3339.")
        @Nullable String lastTransitionTime,
    @JsonPropertyDescription("The generation that it was written for.")
        @Nullable Long observedGeneration) {}
