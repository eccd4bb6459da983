require_relative "../check"

def below(depth, &) = depth == 0 ? yield : [[1]].each { |inner| inner.each { return below(depth - 1, &) } }

check "a few callers are the same as that part of them all" do
  (0..24).to_a.product([1, 3]) do |start, length|
    below(3) { assert_equal caller(0)[start, length], caller(start, length) }
  end
end
