package dev.berth.intake;

import dev.berth.core.model.Fact;
import dev.berth.core.model.pod.ObservedPod;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes in an observed pod's fact, and its wish for as long as it has one. */
record ObservedPods(Inbox inbox) implements Target<List<Fact>> {
  @Override
  public void seen(List<Fact> facts) {
    facts.forEach(inbox::seen);
    if (facts.size() == 1) {
      inbox.gone(ObservedPod.uidFor(facts.get(0).uid()), null);
    }
  }

  @Override
  public void gone(String uid, @Nullable List<Fact> last) {
    inbox.gone(uid, null);
    inbox.gone(ObservedPod.uidFor(uid), null);
  }
}
