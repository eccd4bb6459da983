# A parser and a tree-walking interpreter for a small language, run on many generated scripts.
require "strscan"

Token = Struct.new(:type, :text, :line)

class Lexer
  KEYWORDS = %w[let if else while fn].to_h { |word| [word, word.to_sym] }.freeze

  def initialize(source)
    @scanner = StringScanner.new(source)
    @line = 1
  end

  def tokens
    list = []
    until @scanner.eos?
      case
      when (blank = @scanner.scan(/\s+/)) then @line += blank.count("\n")
      when (text = @scanner.scan(/\d+/)) then list << Token.new(:number, text, @line)
      when (text = @scanner.scan(/[a-z_]\w*/)) then list << Token.new(KEYWORDS.fetch(text, :name), text, @line)
      when (text = @scanner.scan(%r{==|[-+*/%<>=(){},;]})) then list << Token.new(text.to_sym, text, @line)
      else raise SyntaxError, "line #{@line}: unexpected #{@scanner.peek(1)}"
      end
    end
    list << Token.new(:end, "", @line)
  end
end

class Scope
  def initialize(parent = nil)
    @parent = parent
    @values = {}
  end

  def define(name, value) = @values[name] = value
  def lookup(name) = @values.fetch(name) { @parent ? @parent.lookup(name) : raise(NameError, "unknown #{name}") }
  def assign(name, value) = @values.key?(name) ? define(name, value) : @parent.assign(name, value)
end

module Node
  Number = Data.define(:value) { def evaluate(_scope) = value }
  Name = Data.define(:name) { def evaluate(scope) = scope.lookup(name) }
  Let = Data.define(:name, :value) { def evaluate(scope) = scope.define(name, value.evaluate(scope)) }
  Assign = Data.define(:name, :value) { def evaluate(scope) = scope.assign(name, value.evaluate(scope)) }
  Block = Data.define(:statements) { def evaluate(scope) = statements.inject(nil) { |_, node| node.evaluate(scope) } }
  If = Data.define(:test, :yes, :no) { def evaluate(scope) = (test.evaluate(scope) ? yes : no)&.evaluate(scope) }
  While = Data.define(:test, :body) { def evaluate(scope) = (body.evaluate(scope) while test.evaluate(scope)) }
  Call = Data.define(:callee, :arguments) { def evaluate(scope) = callee.evaluate(scope).call(arguments.map { |node| node.evaluate(scope) }) }

  Function = Data.define(:parameters, :body) do
    def evaluate(scope)
      lambda do |arguments|
        inner = Scope.new(scope)
        parameters.each_with_index { |name, index| inner.define(name, arguments[index]) }
        body.evaluate(inner)
      end
    end
  end

  Binary = Data.define(:operator, :left, :right) do
    def evaluate(scope)
      a = left.evaluate(scope)
      b = right.evaluate(scope)
      case operator
      when :+ then a + b
      when :- then a - b
      when :* then a * b
      when :/ then a / b
      when :% then a % b
      when :< then a < b
      when :> then a > b
      when :== then a == b
      end
    end
  end
end

class Parser
  PRECEDENCE = { "==": 1, "<": 2, ">": 2, "+": 3, "-": 3, "*": 4, "/": 4, "%": 4 }.freeze

  def initialize(tokens)
    @tokens = tokens
    @position = 0
  end

  def program = statements_until(:end)

  private

  def peek(ahead = 0) = @tokens[@position + ahead]
  def advance = @tokens[(@position += 1) - 1]
  def accept(type) = (advance if peek.type == type)
  def expect(type) = accept(type) || raise(SyntaxError, "line #{peek.line}: expected #{type}")
  def block = expect(:"{") && statements_until(:"}")

  def statements_until(closer)
    list = []
    list << statement until accept(closer)
    Node::Block.new(list)
  end

  def statement
    return Node::If.new(expression, block, accept(:else) && block) if accept(:if)
    return Node::While.new(expression, block) if accept(:while)

    kind = accept(:let) ? Node::Let : (Node::Assign if peek(1).type == :"=")
    name = expect(:name).text.to_sym.tap { expect(:"=") } if kind
    value = expression
    expect(:";")
    kind ? kind.new(name, value) : value
  end

  def expression(minimum = 1)
    left = primary
    while (level = PRECEDENCE[peek.type]) && level >= minimum
      left = Node::Binary.new(advance.type, left, expression(level + 1))
    end
    left
  end

  def primary
    token = advance
    node = case token.type
           when :number then Node::Number.new(token.text.to_i)
           when :name then Node::Name.new(token.text.to_sym)
           when :"(" then expression.tap { expect(:")") }
           when :fn then expect(:"(") && Node::Function.new(listed { expect(:name).text.to_sym }, block)
           else raise SyntaxError, "line #{token.line}: unexpected #{token.text}"
           end
    node = Node::Call.new(node, listed { expression }) while accept(:"(")
    node
  end

  def listed
    items = []
    until accept(:")")
      items << yield
      accept(:",")
    end
    items
  end
end

def script(seed) = <<~SCRIPT
  let gcd = fn(a, b) { if b == 0 { a; } else { gcd(b, a % b); } };
  let adder = fn(n) { fn(m) { n + m; }; };
  let steps = fn(n) {
    let count = 0;
    while n > 1 { if n % 2 == 0 { n = n / 2; } else { n = 3 * n + 1; } count = count + 1; }
    count;
  };
  let total = 0;
  let i = 0;
  while i < 6 { total = adder(total)(gcd(#{seed} * 12, i * 18 + 6)) + steps(#{seed % 97} + i); i = i + 1; }
  (total * 31 + #{seed}) % 1000003;
SCRIPT

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
checksum = (1..4_000).sum { |seed| Parser.new(Lexer.new(script(seed)).tokens).program.evaluate(Scope.new) }
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
