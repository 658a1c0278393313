from ego_captioning.metrics.modules import base


class CaptionSpice(base.CaptionMetric):
    metric = "spice"
    summary = "SPICE: agreement with the references on objects, attributes and relations. Needs Java."
    source = "Anderson, Fernando, Johnson and Gould, ECCV 2016"
