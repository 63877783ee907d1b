package dev.berth.core.commands;

import dev.berth.core.model.Key;

/** What an operator asks the scheduler to look at again. */
public sealed interface OperatorRequest {
  record SyncGroup(String group) implements OperatorRequest {}

  /** All shared GPUs of a node. Berth also stops avoiding it. */
  record SyncNode(String node) implements OperatorRequest {}

  /** A pod, a claim or a gang. Any back-off after a failure ends. */
  record Retry(String kind, Key key) implements OperatorRequest {}
}
