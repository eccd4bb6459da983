# Times C extensions on the Ruby that runs it, which must have nokogiri, msgpack and oj. Run it on CRuby with --yjit too.
#
#   ruby bench/extensions.rb
require "msgpack"
require "nokogiri"
require "oj"

def per_second(&work)
  now = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }
  Array.new(3) do
    start = now.call
    count = 0
    count += 10.times(&work) while now.call - start < 0.4
    count / (now.call - start)
  end.max
end

[1, 500].each do |size|
  orders = Array.new(size) do |id|
    { "id" => id, "buyer" => "Buyer #{id}", "paid" => id.even?, "total" => id * 1.25, "note" => nil,
      "lines" => Array.new(3) { |line| { "sku" => "A-#{id}-#{line}", "count" => line } } }
  end
  rows = orders.map { |order| %(<tr id="o#{order['id']}"><td class="buyer">#{order['buyer']}</td><td>#{order['total']}</td></tr>) }
  page = "<html><body><table>#{rows.join}</table></body></html>"
  document = Nokogiri::XML(page)
  packed = MessagePack.pack(orders)
  json = Oj.dump(orders)
  {
    "Nokogiri::XML" => proc { Nokogiri::XML(page) },
    "Nokogiri::HTML5" => proc { Nokogiri::HTML5(page) },
    "Nokogiri css" => proc { document.css("td.buyer").map(&:text) },
    "MessagePack.pack" => proc { MessagePack.pack(orders) },
    "MessagePack.unpack" => proc { MessagePack.unpack(packed) },
    "Oj.dump" => proc { Oj.dump(orders) },
    "Oj.load" => proc { Oj.load(json) }
  }.each { |name, work| puts format("%-20s %4d records %10.0f a second", name, size, per_second(&work)) }
end
