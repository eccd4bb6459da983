class ProductsController < ApplicationController
  def index
    @products = Product.includes(:maker).order(listed_at: :desc).limit(20)
  end
end
