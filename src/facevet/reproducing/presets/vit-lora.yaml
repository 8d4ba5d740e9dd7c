# A linear probe and LoRA on a ViT: within and across data sets, on unseen attacks, and by rank.
title: LoRA for a vision transformer against presentation attacks, after ozogxyz/spoof
also_called: [vit-probe]
notes:
  - The original's probe has other pretrained weights than its LoRA model. Here both share one.
recipe:
  name: vit-lora
  method: vit-lora
  task: liveness
  inputs:
    face: {crop: aligned, size: 224, colour: rgb, resize: opencv_bilinear}
  sampling: {mode: all}
  thresholds: {rule: fixed}
  learner:
    backbone: google/vit-base-patch16-224-in21k
    epochs: 5
    batch_size: 64
    learning_rate: 1.0e-4
    weight_decay: 1.0e-5
tables:
  within:
    caption: Within each data set, on its official test part or on a fifth of its people.
    splits: {within: intra-dataset}
    grid:
      method: [vit-probe, vit-lora]
    figures: [auc, accuracy, apcer_pooled, bpcer, eer, hter]
    published:
      columns: [method, data, eer, accuracy, apcer_pooled, bpcer, hter]
      rows:
        - [vit-probe, CASIA-MFSD, .0355, .9667, .0276, .0511, .0394]
        - [vit-probe, Replay-Attack, .0248, .9762, .0174, .0431, .0303]
        - [vit-probe, LCC-FASD, .1605, .9063, .0523, .3531, .2028]
        - [vit-lora, LCC-FASD, .0661, .9665, .0213, .1112, .0662]
  across:
    caption: The same models on each other data set.
    splits: {across: dataset-pairs}
    data: together
    optional: true
    grid:
      method: [vit-probe, vit-lora]
    figures: [auc, accuracy, apcer_pooled, bpcer, eer, hter]
    published:
      columns: [method, data, eer, accuracy, apcer_pooled, bpcer, hter]
      rows:
        - [vit-probe, CASIA-MFSD to Replay-Attack, .4025, .7383, .0633, .8760, .4697]
        - [vit-probe, Replay-Attack to CASIA-MFSD, .4923, .6563, .1785, .8333, .5059]
        - [vit-probe, LCC-FASD to SiW-M, .3546, .6627, .3885, .3132, .3509]
        - [vit-probe, SiW-M to LCC-FASD, .3098, .4976, .5615, .1308, .3462]
        - [vit-lora, LCC-FASD to SiW-M, .2945, .7780, .5328, .0759, .3042]
        - [vit-lora, SiW-M to LCC-FASD, .2895, .5496, .5101, .0765, .2933]
  unseen-attack:
    caption: >-
      Each attack type, left out of training. The original trains one model on through all its
      folds, which the leaky rows stand for by a model that has seen every type.
    splits: {type seen (leaky): seen-attack, type unseen: leave-one-attack-out}
    data: together
    optional: true
    mean: true
    grid:
      method: [vit-probe, vit-lora]
    figures: [auc, accuracy, apcer_pooled, bpcer, eer, hter]
    published:
      columns: [method, data, split, eer, accuracy, apcer_pooled, bpcer, hter]
      rows:
        - [vit-probe, "SiW-M, mean", type seen (leaky), .0382, .9529, .0295, .0468, .0382]
        - [vit-probe, "SiW-M, cosmetic make-up", type seen (leaky), ~, ~, ~, ~, .0645]
        - [vit-probe, "SiW-M, impersonation make-up", type seen (leaky), ~, ~, ~, ~, .0223]
        - [vit-probe, "SiW-M, obfuscation make-up", type seen (leaky), ~, ~, ~, ~, .0776]
        - [vit-probe, "SiW-M, partial eye", type seen (leaky), ~, ~, ~, ~, .0373]
        - [vit-probe, "SiW-M, funny glasses", type seen (leaky), ~, ~, ~, ~, .0380]
        - [vit-probe, "SiW-M, partial mouth", type seen (leaky), ~, ~, ~, ~, .0263]
        - [vit-probe, "SiW-M, paper glasses", type seen (leaky), ~, ~, ~, ~, .0236]
        - [vit-probe, "SiW-M, half mask", type seen (leaky), ~, ~, ~, ~, .0389]
        - [vit-probe, "SiW-M, paper mask", type seen (leaky), ~, ~, ~, ~, .0243]
        - [vit-probe, "SiW-M, mannequin", type seen (leaky), ~, ~, ~, ~, .0243]
        - [vit-probe, "SiW-M, transparent mask", type seen (leaky), ~, ~, ~, ~, .0364]
        - [vit-probe, "SiW-M, silicone mask", type seen (leaky), ~, ~, ~, ~, .0309]
        - [vit-probe, "SiW-M, replay", type seen (leaky), ~, ~, ~, ~, .0497]
  ranks:
    caption: >-
      LoRA's rank, trained on the other data sets and tested on the last. The original names this
      as future work.
    splits: {across: cross-dataset}
    data: together
    optional: true
    grid:
      learner.rank: [1, 2, 4, 8, 16]
    figures: [auc, eer, hter]
profiles:
  # Minutes on one core. So small a model needs to see the edge of the screen or print.
  cpu:
    max_files: 700
    set:
      max_samples: 400
      sampling: {mode: spread, count: 2}
      inputs.face: {crop: square, scale: 4, size: 98, resize: area}
      learner.backbone: facebook/dinov2-small
      learner.precision: fastest
      learner.epochs: 2
      learner.batch_size: 16
      learner.learning_rate: 1.0e-3
  quick:
    max_files: 60
    set:
      sampling: {mode: spread, count: 2}
      inputs.face: {crop: square, scale: 4, size: 112, resize: area}
      learner.backbone: facebook/dinov2-small
      learner.epochs: 1
      learner.batch_size: 8
      learner.learning_rate: 1.0e-3
    only: {learner.rank: ["1", "4"]}
