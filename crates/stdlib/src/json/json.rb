require "json/ext"
