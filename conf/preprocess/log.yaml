# @package _global_
preprocess: log
