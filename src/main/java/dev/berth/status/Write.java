package dev.berth.status;

import dev.berth.core.model.Ref;
import dev.berth.kube.client.Call;

/**
 * What is still to be written about one object.
 *
 * @param key writes with one key replace each other, and never overlap
 * @param first whether it goes ahead of Events and of writes that only refresh numbers
 */
record Write(String key, String subject, boolean first, Call call, int failures) {
  static Write first(String aspect, Ref subject, Call call) {
    return new Write(aspect + subject.uid(), subject.toString(), true, call, 0);
  }

  Write failedAgain() {
    return new Write(key, subject, first, call, failures + 1);
  }
}
