# @package _global_
channel: rgb
