require "json/common"
require "json/deprecated"
require "json/ext/parser"
require "json/ext/generator"

module JSON
  Parser = Ext::Parser
  State = Ext::Generator::State
  JSON_LOADED = true

  def self.parser = Parser
  def self.generator = Ext::Generator
  def self.state = State
end
