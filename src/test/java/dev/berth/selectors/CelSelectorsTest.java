package dev.berth.selectors;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.dra.DeviceSelectors;
import dev.berth.core.model.device.Device;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.testing.Custom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CelSelectorsTest {
  private static final CelSelectors SELECTORS = new CelSelectors();
  private static final Device GPU =
      DeviceFacts.slice(
              Custom.of(
                      """
      {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: s}, spec: {driver: d.io, pool: {name: p}, devices: [{name: g,
        attributes: {model: {string: NVIDIA A100}, index: {int: 2}, ecc: {bool: true}, cuda: {version: 8.0.0}, other.io/root: {string: r}},
        capacity: {memory: {value: 40Gi}}}]}}""")
                  .build())
          .devices()
          .get(0);

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      textBlock =
          """
      device.driver == 'd.io' && !device.allowMultipleAllocations ; true
      device.attributes['d.io'].model.lowerAscii().matches('a100') ; true
      device.attributes['d.io'].index in [0, 4] || !device.attributes['d.io'].ecc ; false
      device.attributes['d.io'].index < 2.5 ; true
      device.attributes['other.io'].root == 'r' ; true
      has(device.attributes['none.io'].root) ; false
      'none.io' in device.attributes ; false
      'd.io' in device.attributes && 'index' in device.attributes['d.io'] ; true
      'none' in device.attributes['d.io'] ; false
      device.attributes['d.io'].?missing.orValue(7) == 7 ; true
      cel.bind(a, device.attributes['d.io'], a.index == 2 && a.ecc) ; true
      device.capacity['d.io'].memory == quantity('40960Mi') ; true
      device.capacity['d.io'].memory.compareTo(quantity('40G')) == 1 ; true
      device.capacity['d.io'].memory.sub(quantity('39Gi')).add(1).asInteger() == 1073741825 ; true
      quantity('500m').isInteger() || isQuantity('lots') ; false
      device.attributes['d.io'].cuda.isGreaterThan(semver('8.0.0-rc.1')) ; true
      device.attributes['d.io'].cuda == semver('v8', true) && device.attributes['d.io'].cuda.major() == 8 ; true
      semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && !isSemver('1.0') ; true
      device.attributes['d.io'].missing == 1 ; Fails
      device.attributes['none.io'].root == 'r' ; Fails
      quantity('lots').sign() == 1 ; Fails
      device.attributes['d.io'].index ; Fails
      [1,2,3,4,5,6,7,8,9,0].all(a, [1,2,3,4,5,6,7,8,9,0].all(b, [1,2,3,4,5,6,7,8,9,0].all(c, a + b + c >= 0))) ; Fails
      url('https://example.com').getHost() == '' ; Unsupported
      device.driver == ; Unsupported
      """)
  void aSelectorSaysYesOrNoOrWhyItCannot(String expression, String expected) {
    DeviceSelectors.Verdict verdict = SELECTORS.test(expression, GPU);
    assertThat(
            verdict instanceof DeviceSelectors.Says says
                ? String.valueOf(says.selected())
                : verdict.getClass().getSimpleName())
        .as("%s", verdict)
        .isEqualTo(expected);
  }
}
