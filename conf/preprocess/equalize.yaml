# @package _global_
preprocess: equalize
