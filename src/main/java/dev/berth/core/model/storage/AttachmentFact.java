package dev.berth.core.model.storage;

import dev.berth.core.model.Fact;

/**
 * A VolumeAttachment. It counts against its node's limit until the volume is detached, also after
 * its pod has gone.
 */
public record AttachmentFact(String uid, String node, String driver, String volume)
    implements Fact {}
