# Sorting by a block. It is Ruby, so that the JIT can inline the block.
class << Primitive
  # A stable merge sort, which takes a block that contradicts itself. It owns `items`.
  def array_merge_sort(items)
    size = Primitive.array_size(items)
    merged = Primitive.array_copy(items)
    width = 1
    while width < size
      target = 0
      while target < size
        left = target
        right = middle = target + width < size ? target + width : size
        stop = middle + width < size ? middle + width : size
        while target < stop
          first = Primitive.array_at(items, left)
          second = Primitive.array_at(items, right)
          if left == middle || (right < stop && Primitive.ordering(yield(first, second), first, second) > 0)
            first = second
            right += 1
          else
            left += 1
          end
          Primitive.array_set(merged || Primitive.reentered(:sort), target, first)
          target += 1
        end
      end
      items, merged = merged, items
      width *= 2
    end
    merged = nil # rubocop:disable Lint/UselessAssignment -- A continuation may come back into the loop.
    items
  end

  def array_sort_in_place(array, &block) = Primitive.array_replace(array, array_merge_sort(Primitive.array_copy(array), &block))
end
