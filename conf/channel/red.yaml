# @package _global_
channel: red
