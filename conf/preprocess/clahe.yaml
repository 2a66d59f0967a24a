# @package _global_
preprocess: clahe
