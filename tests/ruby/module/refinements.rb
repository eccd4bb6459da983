require_relative "../check"

module Shouting
  refine String do
    def shout = "#{upcase}!"
    def upcase = "<#{super}>"
  end
end

def unrefined = "a".upcase

using Shouting

check "a refinement holds only after `using`, in that file" do
  assert_equal ["<A>!", ["<B>"], "<C>"], ["a".shout, ["b"].map(&:upcase), "c".send(:upcase)]
  assert_equal "A", unrefined
  assert_equal [Shouting], Module.used_modules
end
