package dev.berth.core.dra;

import dev.berth.core.dra.DeviceSelectors.Verdict;
import dev.berth.core.dra.Refusal.Cause;
import dev.berth.core.model.device.DeviceAsk.Choice;
import dev.berth.core.model.device.DeviceClassFact;
import dev.berth.core.model.device.SliceFact;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The devices of one node that pass the selectors of a request and of its DeviceClass.
 *
 * @param devices numbered in the order of the node's slices
 */
record Selected(BitSet devices, @Nullable Refusal problem) {
  /** A device on which a selector fails is kept: for another's promise, more is the safer guess. */
  static Selected of(DeviceCatalog catalog, Slices.OfNode slices, Choice choice) {
    DeviceClassFact deviceClass = catalog.deviceClass(choice.className());
    BitSet devices = new BitSet();
    if (deviceClass == null) {
      return new Selected(devices, null);
    }
    List<Refusal> problems = new ArrayList<>();
    int first = 0;
    for (SliceFact slice : slices.slices()) {
      for (int i = 0; i < slice.devices().size(); i++) {
        devices.set(
            first + i,
            passes(catalog, deviceClass.selectors(), slice, i, problems)
                && passes(catalog, choice.selectors(), slice, i, problems));
      }
      first += slice.devices().size();
    }
    return new Selected(
        devices,
        problems.stream()
            .max(Comparator.comparing(each -> each.cause() == Cause.UNEVALUATED))
            .orElse(null));
  }

  private static boolean passes(
      DeviceCatalog catalog,
      List<String> expressions,
      SliceFact slice,
      int index,
      List<Refusal> problems) {
    for (String expression : expressions) {
      List<Verdict> verdicts = catalog.selections().of(expression, slice, false);
      Verdict verdict = verdicts == null ? null : verdicts.get(index);
      if (verdict instanceof DeviceSelectors.Says says) {
        if (!says.selected()) {
          return false;
        }
      } else if (verdict instanceof DeviceSelectors.Fails fails) {
        problems.add(new Refusal(Cause.SELECTOR_ERROR, fails.error()));
      } else if (verdict instanceof DeviceSelectors.Unsupported unsupported) {
        problems.add(new Refusal(Cause.UNSUPPORTED, unsupported.error()));
      } else {
        problems.add(Refusal.of(Cause.UNEVALUATED));
      }
    }
    return true;
  }
}
