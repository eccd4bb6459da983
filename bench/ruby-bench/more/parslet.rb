# Parses and evaluates arithmetic with a Parslet grammar.
require "harness"
require "parslet"

class Arithmetic < Parslet::Parser
  rule(:space) { match('\s').repeat }
  rule(:number) { match("[0-9]").repeat(1).as(:number) >> space }
  rule(:group) { (str("(") >> space >> sum >> str(")") >> space) | number }
  rule(:product) { (group.as(:left) >> str("*").as(:operator) >> space >> product.as(:right)) | group }
  rule(:sum) { (product.as(:left) >> str("+").as(:operator) >> space >> sum.as(:right)) | product }
  root :sum
end

class Evaluator < Parslet::Transform
  rule(number: simple(:digits)) { digits.to_i }
  rule(left: simple(:left), operator: simple(:operator), right: simple(:right)) { left.send(operator.to_s, right) }
end

def expression(depth) = depth == 0 ? rand(1000).to_s : "(#{expression(depth - 1)} #{%w[+ *].sample} #{expression(rand(depth))})"

sums = Array.new(60) { expression(7) }.to_h { [it, eval(it)] }

run_benchmark do
  sums.each { |text, value| raise "wrong value for #{text}" unless Evaluator.new.apply(Arithmetic.new.parse(text)) == value }
end
