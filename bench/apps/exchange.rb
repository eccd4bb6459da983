# A matching engine: commands checked by pattern matching, an order book, and a ledger that listens for trades.
class Price
  include Comparable
  attr_reader :cents

  def initialize(cents) = @cents = cents
  def <=>(other) = cents <=> other.cents
  def *(other) = cents * other
end

class Order
  attr_reader :id, :account, :side, :limit, :remaining

  def initialize(id:, account:, side:, limit:, quantity:)
    @id = id
    @account = account
    @side = side
    @limit = limit
    @remaining = quantity
  end

  def buy? = side == :buy
  def done? = remaining.zero?
  def fill(quantity) = @remaining -= quantity
  def accepts?(price) = limit.nil? || (buy? ? price <= limit : price >= limit)
end

Trade = Data.define(:symbol, :buyer, :seller, :price, :quantity)

class Book
  def initialize(symbol, &on_trade)
    @symbol = symbol
    @on_trade = on_trade
    @sides = { buy: [], sell: [] }
    @resting = {}
  end

  def place(order)
    opposite = @sides[order.buy? ? :sell : :buy]
    while !order.done? && (best = opposite.last) && order.accepts?(best.limit)
      trade(order, best)
      @resting.delete(opposite.pop.id) if best.done?
    end
    rest(order) if order.limit && !order.done?
  end

  def cancel(id)
    order = @resting.delete(id) or return
    @sides[order.side].delete(order)
  end

  def depth = @sides.transform_values { |orders| orders.last(10).sum(&:remaining) }

  private

  def trade(order, best)
    quantity = [order.remaining, best.remaining].min
    [order, best].each { |party| party.fill(quantity) }
    buyer, seller = order.buy? ? [order, best] : [best, order]
    @on_trade.call(Trade.new(symbol: @symbol, buyer: buyer.account, seller: seller.account, price: best.limit, quantity:))
  end

  def rest(order)
    queue = @sides[order.side]
    index = queue.bsearch_index { |other| order.buy? ? other.limit >= order.limit : other.limit <= order.limit }
    queue.insert(index || queue.size, @resting[order.id] = order)
  end
end

class Ledger
  def initialize
    @cash = Hash.new(0)
    @holdings = Hash.new { |all, account| all[account] = Hash.new(0) }
  end

  def record(trade)
    { trade.buyer => 1, trade.seller => -1 }.each do |account, sign|
      @cash[account] -= trade.price * trade.quantity * sign
      @holdings[account][trade.symbol] += trade.quantity * sign
    end
  end

  def summary = @cash.values.sum(&:abs) + @holdings.sum { |_, shares| shares.count { |_, count| count.positive? } }
end

class Exchange
  attr_reader :ledger

  def initialize
    @ledger = Ledger.new
    @books = Hash.new { |books, symbol| books[symbol] = Book.new(symbol) { |trade| @ledger.record(trade) } }
  end

  def handle(command)
    case command
    in { type: :order, quantity: ..0 } then :refused
    in { type: :order, symbol:, id:, account:, side: :buy | :sell => side, quantity:, cents: }
      @books[symbol].place(Order.new(id:, account:, side:, quantity:, limit: cents && Price.new(cents))) ? :resting : :done
    in { type: :cancel, symbol:, id: } then @books[symbol].cancel(id) ? :cancelled : :unknown
    in { type: :quote, symbol: } then @books[symbol].depth.values.inject(:-).negative? ? :falling : :rising
    end
  end
end

SYMBOLS = %w[ACME BOLT CORK DUNE].freeze

def command(id, random)
  symbol = SYMBOLS[id % 4]
  case random.rand(20)
  when 0 then { type: :quote, symbol: }
  when 1..6 then { type: :cancel, symbol:, id: id - (4 * random.rand(30)) }
  else { type: :order, symbol:, id:, account: random.rand(300), side: random.rand(2).zero? ? :buy : :sell,
         quantity: random.rand(50), cents: (9_950 + random.rand(100) unless random.rand(6).zero?) }
  end
end

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
random = Random.new(9)
checksum = 50.times.sum do
  exchange = Exchange.new
  outcomes = Array.new(8_000) { |id| exchange.handle(command(id, random)) }.tally
  exchange.ledger.summary + outcomes.sum { |outcome, count| outcome.size * count }
end
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
