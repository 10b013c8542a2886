"""The pretrained network that recognition, textures and similarity share."""
