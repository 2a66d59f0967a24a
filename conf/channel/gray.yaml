# @package _global_
channel: gray
