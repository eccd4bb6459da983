# A template engine with sections, filters and partials, rendering invoices.
module Filters
  ESCAPES = { "&" => "&amp;", "<" => "&lt;", ">" => "&gt;", '"' => "&quot;" }.freeze

  def self.escape(value) = value.to_s.gsub(/[&<>"]/, ESCAPES)
  def self.upcase(value) = value.to_s.upcase
  def self.money(cents) = "#{cents / 100}.#{(cents % 100).to_s.rjust(2, "0")}"
  def self.truncate(text) = text.size > 18 ? "#{text[0, 15]}..." : text
end

class Context
  attr_reader :partials

  def initialize(root, partials:)
    @scopes = [root]
    @partials = partials
  end

  def with(scope)
    @scopes.push(scope)
    yield
  ensure
    @scopes.pop
  end

  def resolve(path)
    owner = @scopes.reverse_each { |scope| break scope if provides?(scope, path.first) }
    path.inject(owner) { |value, key| value.is_a?(Hash) ? value[key] : value.public_send(key) }
  end

  private def provides?(scope, key) = scope.is_a?(Hash) ? scope.key?(key) : scope.respond_to?(key)
end

class Text
  def initialize(text) = @text = text
  def render(_context, output) = output << @text
end

class Variable
  def initialize(path, filters)
    @path = path
    @filters = filters
  end

  def render(context, output)
    output << @filters.inject(context.resolve(@path)) { |value, filter| Filters.public_send(filter, value) }.to_s
  end
end

class Partial
  def initialize(name) = @name = name
  def render(context, output) = context.partials.fetch(@name).render(context, output)
end

class Template
  attr_reader :children

  def self.parse(source)
    open = [new]
    source.split(/(\{\{.*?\}\})/).reject(&:empty?).each do |piece|
      next open.last.children << Text.new(piece) unless (tag = piece.match(%r{\A\{\{([#^/>]?)\s*(.*?)\s*\}\}\z}))

      name, *filters = tag[2].split("|").map(&:strip)
      path = name.split(".").map(&:to_sym)
      case tag[1]
      when "#", "^" then open << Section.new(path, inverted: tag[1] == "^").tap { |section| open.last.children << section }
      when "/" then open.pop
      when ">" then open.last.children << Partial.new(path.first)
      else open.last.children << Variable.new(path, filters.map(&:to_sym))
      end
    end
    open.first
  end

  def initialize = @children = []
  def render(context, output) = @children.each { |child| child.render(context, output) }
end

class Section < Template
  def initialize(path, inverted: false)
    super()
    @path = path
    @inverted = inverted
  end

  def render(context, output)
    value = context.resolve(@path)
    blank = !value || (value.respond_to?(:empty?) && value.empty?)
    return unless blank == @inverted
    return super unless value.is_a?(Array) && !blank

    value.each { |item| context.with(item) { super(context, output) } }
  end
end

class Line
  attr_reader :title, :quantity, :price

  def initialize(title:, quantity:, price:)
    @title = title
    @quantity = quantity
    @price = price
  end

  def total = quantity * price
  def bulk = quantity > 5
end

ROW = <<~HTML.freeze
  <tr{{#bulk}} class="bulk"{{/bulk}}><td>{{title | truncate | escape}}</td><td>{{quantity}}</td>
  <td>{{price | money}} {{currency}}</td><td>{{total | money}}</td></tr>
HTML
PAGE = <<~HTML.freeze
  <h1>Invoice {{number}} for {{customer.name | escape}}</h1><p>{{customer.address.city | upcase}}</p>
  <table>{{#lines}}{{> row}}{{/lines}}</table>{{^lines}}<p>Nothing was ordered.</p>{{/lines}}
  {{#overdue}}<strong>Overdue: {{sum | money}}</strong>{{/overdue}}
HTML
TITLES = ["Nuts & bolts", "Café crème", "A very long extension cable", "Tape", "<Sample>", "Notebook, squared"].freeze

def invoice(number)
  lines = Array.new(number % 13) { |i| Line.new(title: TITLES[(number + i) % 6], quantity: 1 + (i * 7 % 9), price: 99 + (number * i % 5000)) }
  { number:, lines:, currency: "EUR", overdue: number % 3 == 0, sum: lines.sum(&:total),
    customer: { name: "Customer #{number % 500}", address: { city: %w[Oslo Porto Graz][number % 3] } } }
end

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
checksum = 0
300.times do |batch|
  page, row = [PAGE, ROW].map { |source| Template.parse(source) }
  100.times do |index|
    output = +""
    page.render(Context.new(invoice((batch * 100) + index), partials: { row: }), output)
    checksum = ((checksum * 31) + output.bytesize) % 1_000_000_007
  end
end
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
