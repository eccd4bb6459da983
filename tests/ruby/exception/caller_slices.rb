require_relative "../check"

def below(depth, &block) = depth == 0 ? yield : [[1]].map { |inner| inner.map { below(depth - 1, &block) } }

check "a few callers are the same as that part of them all" do
  (0..28).to_a.product([1, 3]) do |start, length|
    below(3) { assert_equal caller(0)[start, length], caller(start, length) }
  end
end
