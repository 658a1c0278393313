from ego_captioning.metrics.modules import base


class CaptionCider(base.CaptionMetric):
    metric = "cider"
    summary = "CIDEr-D: agreement with the references on n-grams that are rare in the corpus."
    source = "Vedantam, Zitnick and Parikh, CVPR 2015"
