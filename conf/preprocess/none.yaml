# @package _global_
preprocess: none
